"""The largest cells and recipes that are accepted."""

MAX_SIDE = 64  # rows, and columns
MAX_WIP = 1024
MAX_RECIPES = 64  # entries of `recipe_ids`
MAX_OPERATIONS = 60  # of one recipe; sets of them are the bits of one integer
MAX_TOKENS = 60  # of one recipe; likewise
MAX_RESOURCES = 8  # of one operation
MAX_TEAM = 4
MAX_MODELS = 256  # entries of `robot_models`
MAX_TICKS = 10**9  # any setting that counts ticks or things
MAX_REAL = 10**4  # any length, speed, mass or factor
MAX_COMBINATIONS = 10**8  # of the exact search for concurrency capacity
MAX_BATCH_BYTES = 4 * 2**30  # the worlds of one batch, with one observation of each
