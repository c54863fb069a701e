#!/bin/sh
# Both accounts have the sandbox's one uid, so only the variable tells them apart.
if [ "${USER-}" = root ]; then echo root; else echo user; fi
