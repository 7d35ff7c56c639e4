// Eight-point Gauss-Legendre quadrature on [-1, 1]. Over a bin where the density changes little it
// is exact to rounding, cannot cancel, and costs less than a continued fraction.

vector legendre_nodes() {
  return [-0.96028985649753623, -0.79666647741362674, -0.52553240991632899, -0.18343464249564980,
          0.18343464249564980, 0.52553240991632899, 0.79666647741362674, 0.96028985649753623]';
}

vector legendre_weights() {
  return [0.10122853629037626, 0.22238103445337447, 0.31370664587788729, 0.36268378337836198,
          0.36268378337836198, 0.31370664587788729, 0.22238103445337447, 0.10122853629037626]';
}

/** Whether the rule is exact for a log density with this slope and curvature at mid-bin. */
int suits_quadrature(real half_width, real slope, real curvature) {
  return half_width < 0.35 && abs(slope) * half_width < 1 && curvature * square(half_width) < 0.12;
}
