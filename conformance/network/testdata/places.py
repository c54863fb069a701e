"""Sends $TOKEN in a query, a form and a JSON body, and prints the answers."""

import json
import os
from urllib.parse import urlencode
from urllib.request import Request, urlopen

url, fields = "https://api.test/token/", {"key": os.environ["TOKEN"]}
for request in (
    Request(f"{url}?{urlencode(fields)}"),
    Request(url, urlencode(fields).encode()),
    Request(url, json.dumps(fields).encode(), {"Content-Type": "application/json"}),
):
    print(urlopen(request).read().decode())
