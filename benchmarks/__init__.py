"""Speed, measured beside a floor and beside peers. See docs/performance.md."""
