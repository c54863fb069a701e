"""Prints what a sandbox says, or the code of the reason why there is none."""

import hutch

try:
    with hutch.open() as h:
        print(h.run(["echo", "hi"]).stdout)
except hutch.HutchError as error:
    print(error.code)
