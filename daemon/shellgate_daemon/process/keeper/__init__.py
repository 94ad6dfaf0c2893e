"""The code of the nursery and its keepers.

It runs under `python -I -S` and is forked often, so it imports little: never gRPC or asyncio.
"""
