#!/bin/sh
echo "sudo: this sandbox has no root. Only a local one in an image can seem to: start the server with hutchd --image NAME --allow-as-root, and use that image as the template" >&2
exit 1
