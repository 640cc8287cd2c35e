"""The page with a token, under a path of a TLS proxy that is set up as the manual says."""

import json
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests import needs
from tests.clips import until
from tests.http_client import fetch
from tests.page.parts import TOKEN, Shop, flat, near
from tests.rtsp import free_port

MANUAL = Path(__file__).parents[2] / "docs/page.md"


@pytest.fixture
def shop(tmp_path):
    with Shop(tmp_path, TOKEN) as shop:
        yield shop


@pytest.fixture
def proxy(tmp_path, shop):
    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    port, location = free_port(), re.search("```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    command = [needs.program("openssl"), *request.split(), "-keyout", "key", "-out", "cert"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{name}_temp_path {name};" for name in folders)}
            server {{
                listen 127.0.0.1:{port} ssl http2; ssl_certificate cert; ssl_certificate_key key;
                {location.replace("http://127.0.0.1:8080/", shop.url)}
            }}
        }}""")
    command = [needs.program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            until(is_listening)
            yield f"https://127.0.0.1:{port}/cameras/"
        finally:
            nginx.terminate()


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = needs.program("firefox-esr")
    options.accept_insecure_certs = True
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # it would look up Mozilla's services
    service = webdriver.FirefoxService(needs.program("geckodriver"))
    with webdriver.Firefox(options, service) as firefox:
        firefox.set_window_size(1280, 900)
        firefox.implicitly_wait(30)
        yield firefox


def test_chromium_watches_and_saves(shop, proxy, visit):
    credentials = {"username": "me", "password": TOKEN}
    user = visit(proxy, http_credentials=credentials, ignore_https_errors=True)
    user.press("Edit shapes")
    user.retype(user[".name"].last, "way in")
    user.save()
    assert shop.door.lines[0].name == "way in"


def test_firefox_watches_draws_types_and_saves(shop, proxy, firefox):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def text(selector):
        return firefox.execute_script(f"return document.querySelector('{selector}').innerText")

    def move(x, y):
        width, height = sketch.size["width"], sketch.size["height"]
        return actions.move_to_element_with_offset(sketch, (x - 0.5) * width, (y - 0.5) * height)

    firefox.get(proxy.replace("://", f"://me:{TOKEN}@"))
    find(".edit:not([hidden])").click()
    sketch, actions = find(".sketch:not([hidden])"), ActionChains(firefox, duration=0)
    find("[data-draw=zones]").click()
    for corner in [(0.1, 0.3), (0.4, 0.3), (0.3, 0.8), (0.1, 0.3)]:
        move(*corner).click()
    move(0.3, 0.8).click_and_hold()
    move(0.35, 0.9).release().perform()
    find(".shape:last-child .name").click()
    actions.key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL)
    actions.send_keys("Käse 入口", Keys.TAB, Keys.DOWN).perform()
    find(".save").click()
    until(lambda: text(".outcome") == "Saved and applied.")
    zone = shop.door.zones[1]
    assert (zone.name, zone.anchor) == ("Käse 入口", "center")
    assert flat(zone.points) == near((0.1, 0.3), (0.4, 0.3), (0.35, 0.9))
    find(".close").click()
    until(lambda: "Käse 入口: 1" in text(".labels") and text(".state") == "live")
    shop.decoding = False
    until(lambda: text(".picture-age").endswith(" s old"))


def test_saving_takes_the_token_and_the_pages_own_origin(shop):
    def save(**headers):
        body = json.dumps(json.loads(fetch(url, **token)[1]) | {"lines": []}).encode()
        return fetch(url, "PUT", body, **headers)[0]

    url = f"{shop.url}shapes?section=cameras&name=door.1"
    token, ours = {"Authorization": f"Bearer {TOKEN}"}, shop.url.rstrip("/")
    assert save(Origin=ours) == 401
    for origin in ("http://other.example", "http://127.0.0.1:1", "null", f"{ours}.example"):
        assert save(Origin=origin, **token) == 403
    for site in ("cross-site", "same-site"):
        assert save(Origin=ours, **{"Sec-Fetch-Site": site}, **token) == 403
    assert [fetch(url, "PUT", body, **token)[0] for body in (b"{", b" " * (2**20 + 1))] == [
        400,
        413,
    ]
    assert len(shop.door.lines) == 1
    assert (save(Origin=ours, **token), shop.door.lines) == (200, ())
