"""One policy for many machines: signed bundles, fetched from any HTTPS server.

The agent hook uses all but `feed`, so they import neither asyncio nor gRPC, and heavy libraries late.
"""
