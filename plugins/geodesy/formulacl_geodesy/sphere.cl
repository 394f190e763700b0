// Points on a sphere. Angles are in degrees.

#define GEO_EARTH_RADIUS_KM 6371.0088

// The haversine of the angle between two points, which rises with their distance.
double geo_haversine(double latitude1, double longitude1, double latitude2, double longitude2)
{
    const double degree = M_PI / 180;
    double north = sin((latitude2 - latitude1) * degree / 2);
    double east = sin((longitude2 - longitude1) * degree / 2);
    return north * north + cos(latitude1 * degree) * cos(latitude2 * degree) * east * east;
}

double geo_kilometres(double haversine)
{
    return 2 * GEO_EARTH_RADIUS_KM * asin(sqrt(fmin(haversine, 1.0)));
}

int geo_is_place(double latitude, double longitude)
{
    return fabs(latitude) <= 90 && fabs(longitude) <= 360;
}
