import os
import sys
import urllib.request

headers = {"Authorization": "Bearer " + os.environ.get("TOKEN", "")}
print(urllib.request.urlopen(urllib.request.Request(sys.argv[1], headers=headers)).read().decode())
