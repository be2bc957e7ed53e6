# Two notched bars that cross. A piece is a list of [x, y, z] cells, where it lies in the lock.
name: two_bars
pieces:
  - [[0, 1, 0], [1, 1, 0], [2, 1, 0], [0, 1, 1], [2, 1, 1]]
  - [[1, 0, 1], [1, 1, 1], [1, 2, 1], [1, 0, 0], [1, 2, 0]]
