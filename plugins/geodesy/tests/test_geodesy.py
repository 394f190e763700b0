import random
from pathlib import Path

import formulacl_geodesy as geodesy
import pytest
from geographiclib.geodesic import Geodesic

import formulacl
from formulacl.testing import check_function

SPHERE = Geodesic(geodesy.EARTH_RADIUS_KM, 0)


def test_distances_are_geodesics_on_the_sphere():
    draw = random.Random(1)
    for _ in range(200):
        points = [draw.uniform(-limit, limit) for limit in (90, 180, 90, 180)]
        assert geodesy.distance(*points) == pytest.approx(SPHERE.Inverse(*points)["s12"], rel=1e-11)


def test_the_distance_kernel_agrees_with_python():
    check_function(geodesy.distance, [(51.5, -0.1, -33.9, 151.2)])


@pytest.mark.parametrize("fixed_ranges", [True, False])
def test_the_nearest_kernel_agrees_with_python(fixed_ranges):
    example = (45.0, 5.0, [51.5, 49.0, "closed", 40.5, 41.8], [-0.5, 2.5, 8.6, -3.6, 12.2])
    check_function(geodesy.nearest, [example], fixed_ranges=fixed_ranges)


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_the_sample(device):
    path = Path(__file__).parents[1] / "sample.xlsx"
    book = formulacl.load(path, device=device, functions=geodesy.formulacl_functions())
    book["Airports!B9"] = 10  # half a point is skipped, and leaves one range longer than the other
    airports = book["Airports!A2:C6"]
    for _, latitude, longitude, _, airport, distance in book["Towns!A2:F5"]:
        least, name = min((SPHERE.Inverse(latitude, longitude, *at)["s12"], name) for name, *at in airports)
        assert (airport, distance) == (name, pytest.approx(least))
