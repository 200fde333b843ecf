"""Prints the text of a public web page."""
import ipaddress
import json
import socket
import sys
import urllib.parse
import urllib.request
from html.parser import HTMLParser


class PublicOnly(urllib.request.BaseHandler):
    """A tool runs with your rights, so it checks a model's URL itself, and each redirect."""

    def default_open(self, request):
        url = urllib.parse.urlsplit(request.full_url)
        if url.scheme not in ("http", "https"):
            sys.exit("the URL must start with http or https")
        if not all(ipaddress.ip_address(found[4][0]).is_global for found in socket.getaddrinfo(url.hostname, None)):
            sys.exit(f"{url.hostname} is not a public address")


class Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.parts = []

    def handle_data(self, data):
        if not self.cdata_elem:  # a script or a style
            self.parts += data.split()


with urllib.request.build_opener(PublicOnly).open(json.load(sys.stdin)["url"], timeout=30) as page:
    text = Text()
    text.feed(page.read(5_000_000).decode(page.headers.get_content_charset("utf-8"), "replace"))
json.dump({"text": " ".join(text.parts)[:15_000]}, sys.stdout)
