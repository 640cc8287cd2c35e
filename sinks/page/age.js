// How old something on the page is. It is counted from when it was asked for, so a slow link adds to it.

const STALE_SECONDS = 2.5;

export class Age {
  // `asked` is performance.now() at the request, and `seconds` the age that the service gave.
  renew(asked, seconds) {
    this.made = asked - 1000 * seconds;
  }

  get seconds() {
    return (performance.now() - this.made) / 1000;
  }

  get stale() {
    return this.seconds > STALE_SECONDS;
  }

  get text() {
    const [size, unit] = this.seconds < 120 ? [1, "s"] : this.seconds < 7200 ? [60, "min"] : [3600, "h"];
    return `${Math.floor(this.seconds / size)} ${unit} old`;
  }
}
