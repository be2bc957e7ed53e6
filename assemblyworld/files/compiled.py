"""Read the meshes of a task that is stored as a compiled MuJoCo model."""

from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assemblyworld.assembly import Faces, Floats
from assemblyworld.files.polygons import triangles_of
from assemblyworld.geometry import transform


def compiled_meshes(path: Path, count: int) -> list[tuple[Floats, Faces]]:
    require_extra("official", "mujoco")
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)  # or it leaves a log in the working folder
    try:
        model = mujoco.MjModel.from_binary_path(str(path))
    except (ValueError, mujoco.FatalError):
        raise InputError(
            f"world/model.mjb is damaged, or needs another MuJoCo than {mujoco.__version__}."
        ) from None
    finally:
        mujoco.set_mju_user_warning(handler)
    if model.ngeom != count or (model.geom_type != mujoco.mjtGeom.mjGEOM_MESH).any():
        raise InputError(f"world/model.mjb does not hold one mesh for each of {count} objects.")
    meshes = []
    for geom, mesh in enumerate(model.geom_dataid):
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        baked = transform(
            vertices.astype(float), np.append(model.geom_pos[geom], model.geom_quat[geom])
        )
        meshes.append((baked, triangles_of(baked, faces.ravel(), np.full(len(faces), 3))))
    return meshes
