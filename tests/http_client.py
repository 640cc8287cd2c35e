"""Plain HTTP requests to the page's server."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


def fetch(url, method="GET", body=None, **headers):
    request = Request(url, body, headers, method=method)
    try:
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()
