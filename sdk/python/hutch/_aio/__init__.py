"""The asyncio twin. It mirrors package _sync, and both leave the work to package _core."""
