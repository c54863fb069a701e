"""The link to one sidecar: its process, its messages, and the functions that it calls. docs/sidecar.md specifies it.

Threads of our own read and write the pipes, for both twins. Neither a KeyboardInterrupt nor a canceled task reaches
those threads, so neither can cut a message in half.
"""
