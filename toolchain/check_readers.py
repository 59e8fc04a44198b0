"""Open a run with VTK's XDMF reader and with h5py, and check its times, coordinates and values."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

# One is stretched in 3D, and one has a body on a stretched 2D grid.
CASES = ["goldens/two_fluids_3d/case.json", "goldens/flux_heated/case.json"]


def check(folder: Path) -> None:
    reader = vtkXdmfReader()
    reader.SetFileName(str(folder / "run.xdmf"))
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    saves = sorted((folder / "saves").iterdir())
    assert len(saves) > 1
    for time, path in zip(times, saves, strict=True):
        reader.UpdateTimeStep(time)
        grid = reader.GetOutputDataObject(0)
        with h5py.File(path) as save:
            assert save.attrs["time"] == time
            for axis in "XYZ":
                faces = vtk_to_numpy(getattr(grid, f"Get{axis}Coordinates")())
                np.testing.assert_array_equal(faces, save[f"faces_{axis.lower()}"])
            for name in ["density", "velocity_y", "solid"]:
                np.testing.assert_array_equal(vtk_to_numpy(grid.GetCellData().GetArray(name)), save[name][...].ravel())


def check_surface(folder: Path) -> None:
    """The last patches that VTK reads add up to the body's last force and heat."""
    reader = vtkXdmfReader()
    reader.SetFileName(str(folder / "surface.xdmf"))
    reader.UpdateInformation()
    with (folder / "bodies.csv").open() as table:
        rows = list(csv.DictReader(table))
    last = [row for row in rows if row["time"] == rows[-1]["time"]]
    reader.UpdateTimeStep(float(last[0]["time"]))
    points = reader.GetOutputDataObject(0).GetPointData()
    body, area, heat, shear = (vtk_to_numpy(points.GetArray(name)) for name in ["body", "area", "heat_flux", "shear"])
    for row in last:
        own = area * (body == int(row["body"]))
        np.testing.assert_allclose([own @ heat, own @ shear[:, 0]], [float(row["heat"]), float(row["viscous_force_x"])])


if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([sys.argv[1], "run", case, "--out", out], check=True)
            check(Path(out))
            if "flux" in case:
                check_surface(Path(out))
