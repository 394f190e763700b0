"""Distances on a sphere of the Earth's mean radius. Each kernel is hand-written, beside its Python."""

import math

import formulacl
from formulacl import CellError, Range

EARTH_RADIUS_KM = 6371.0088


def _haversine(latitude1: float, longitude1: float, latitude2: float, longitude2: float) -> float:
    north = math.sin(math.radians(latitude2 - latitude1) / 2)
    east = math.sin(math.radians(longitude2 - longitude1) / 2)
    return north * north + math.cos(math.radians(latitude1)) * math.cos(math.radians(latitude2)) * east * east


def _check_place(latitude: float, longitude: float) -> None:
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise CellError.NUM


@formulacl.function(
    name="GEO.DISTANCE",
    helpers=["sphere.cl"],
    opencl="""
    if (!geo_is_place(latitude1, longitude1) || !geo_is_place(latitude2, longitude2)) RAISE(NUM);
    return geo_kilometres(geo_haversine(latitude1, longitude1, latitude2, longitude2));
    """,
)
def distance(latitude1: float, longitude1: float, latitude2: float, longitude2: float) -> float:
    """The great-circle distance between two points, in kilometres."""
    _check_place(latitude1, longitude1)
    _check_place(latitude2, longitude2)
    haversine = _haversine(latitude1, longitude1, latitude2, longitude2)
    return 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(min(haversine, 1.0)))


@formulacl.function(
    name="GEO.NEAREST",
    helpers=["sphere.cl"],
    opencl="""
    if (!geo_is_place(latitude, longitude)) RAISE(NUM);
    if (latitudes_length != longitudes_length) RAISE(VALUE);
    int nearest = 0;
    double least = INFINITY;
    for (int i = 0; i < latitudes_length; i++) {
        RAISE_IF_ERROR(latitudes[i]);
        RAISE_IF_ERROR(longitudes[i]);
        if (!IS_NUMBER(latitudes[i]) || !IS_NUMBER(longitudes[i])) continue;
        if (!geo_is_place(latitudes[i], longitudes[i])) RAISE(NUM);
        double haversine = geo_haversine(latitude, longitude, latitudes[i], longitudes[i]);
        if (haversine < least) {
            nearest = i + 1;
            least = haversine;
        }
    }
    if (!nearest) RAISE(NA);
    return nearest;
    """,
)
def nearest(latitude: float, longitude: float, latitudes: Range, longitudes: Range) -> float:
    """The position, from 1, of the nearest point in two ranges. Cells without numbers are skipped."""
    _check_place(latitude, longitude)
    if math.prod(latitudes.shape) != math.prod(longitudes.shape):
        raise CellError.VALUE
    found, least = 0, math.inf
    for position, (north, east) in enumerate(zip(latitudes, longitudes, strict=True), 1):
        for cell in (north, east):
            if isinstance(cell, CellError):
                raise cell
        if isinstance(north, float) and isinstance(east, float):
            _check_place(north, east)
            haversine = _haversine(latitude, longitude, north, east)
            if haversine < least:
                found, least = position, haversine
    if not found:
        raise CellError.NA
    return found


@formulacl.hookimpl
def formulacl_functions():
    return [distance, nearest]
