"""The blocking twin. Package _aio mirrors it, and both leave the work to package _core."""
