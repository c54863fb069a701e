limits:
  time: 5s
  memory: 256MiB
