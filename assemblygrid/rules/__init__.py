"""The rules of the cell, each written once, as kernels. Start at `tick.py`, which gives the order.

| Module | Subject |
|---|---|
| `options`, `candidates` | what each robot may do, and which teams could do which operation |
| `coalitions` | votes, and the admission of a coalition |
| `activities` | picks, handoffs and deliveries, and how any activity starts and ends |
| `blocking`, `motion` | clashes over space and resources; reach and durations |
| `products` | release, stock and dispatch order |
| `capacity` | the concurrency metrics |
| `rewards` | every reward |
| `extensions`, `stream` | skills and failures; the random streams |
"""
