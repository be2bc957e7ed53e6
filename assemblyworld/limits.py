"""The largest objects and files that are accepted. Each is checked before memory is spent."""

MAX_PARTS = 256
MAX_POINTS = 10_000  # samples of a part
MAX_TRIANGLES = 5_000_000  # in an object
MAX_VERTICES = 3 * MAX_TRIANGLES  # in a file
MAX_NODES = 100_000  # objects, groups, solids or nodes in a file
MAX_MARKUP = 16_000_000  # values in a glTF's JSON; tags and attributes in a 3MF
MAX_STEP_SECONDS = 600  # to tessellate a STEP file
MAX_COORDINATE = 1e12  # beyond it, float64 cannot hold a part's shape
SHORTEST_QUATERNION = 1e-8  # a shorter one counts as zero, as in the original
MAX_MESH_BYTES = 500_000_000  # a mesh file, packed and unpacked; a member of an archive
MAX_ARCHIVE_BYTES = 2_000_000_000  # packed and unpacked. A compiled triangle takes 180
MAX_JSON_BYTES = 100_000_000
MAX_ARCHIVE_MEMBERS = 100_000
MAX_PAGES = 1000
MAX_PAGE_BYTES = 50_000_000
MAX_PAGE_PIXELS = 50_000_000
MAX_MANUAL_BYTES = 500_000_000
