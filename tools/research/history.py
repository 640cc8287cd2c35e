"""The size of a long history, and the time that its reports take."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

_FIRST_MINUTE = 29_453_760  # 2026 begins


def history(
    cameras: Annotated[int, typer.Option(min=1, help="Each has a line and a zone.")] = 64,
    days: Annotated[int, typer.Option(min=1)] = 365,
) -> None:
    """Fill a state file with busy minutes, and report them."""
    from steertrack.sinks.history.report import Query, csv_chunks

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "state"
        _fill(path, cameras, days)
        print(f"{path.stat().st_size / 1e6:.0f} MB\n\n| Report | Rows | Seconds | CPU seconds |")
        print("|---" * 4 + "|")
        for every, chosen in (("1d", []), ("1h", []), ("15m", []), ("15m", ["camera0"])):
            wall, cpu = time.perf_counter(), time.process_time()
            chunks = csv_chunks(path, Query(every, timezone="Europe/Berlin", cameras=chosen))
            rows = sum(chunk.count("\n") for chunk in chunks) - 1
            seconds = f"{time.perf_counter() - wall:.1f} | {time.process_time() - cpu:.1f}"
            print(f"| {every}{', one camera' * bool(chosen)} | {rows:,} | {seconds} |", flush=True)


def _fill(path: Path, cameras: int, days: int) -> None:
    """The first day is written as the service writes, and the others are copies of it."""
    import numpy as np

    from steertrack.sinks.history.database import SPANS, Database, connect
    from steertrack.sinks.history.records import FIELDS, Minutes
    from steertrack.sinks.history.updates import Saved, Update

    random, updates = np.random.default_rng(0), {}
    for camera in range(cameras):
        minutes: Minutes = {}
        for minute, (a, b) in enumerate(random.poisson(4, (1440, 2)).tolist(), _FIRST_MINUTE):
            minutes["line", "gate", minute] = {"tracked": 60, "in": a, "out": b}
            stays = {"occupied": 21.3 * a, "stayed": 21.3 * b, "peak": a}
            minutes["zone", "queue", minute] = {"tracked": 60, "entered": a, "left": b} | stays
        saved = Saved(shapes=[("line", "gate"), ("zone", "queue")])
        updates[f"camera{camera}"] = Update(saved, minutes)
    with closing(Database(path, 1)) as database:
        database.write(updates)
    fields = ", ".join(f'"{field}"' for field in FIELDS)
    with closing(connect(path)) as sql:
        sql.execute("PRAGMA synchronous = OFF")
        for span in SPANS:
            sql.executemany(
                f"INSERT INTO counts SELECT span, minute + ?, shape, {fields} FROM counts "
                "WHERE span = ? AND minute < ?",
                [(1440 * day, span, _FIRST_MINUTE + 1440) for day in range(1, days)],
            )
