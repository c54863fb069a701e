"""What both twins do, written once: each operation is a coroutine that waits through its client's Runtime."""
