// Eight-point Gauss-Legendre quadrature on [-1, 1]. Over a bin where the density changes little it
// is exact to rounding, cannot cancel, and costs less than a continued fraction.

/** The nodes come in four pairs, at plus and minus this. */
real legendre_node(int pair) {
  if (pair < 3) return pair == 1 ? 0.1834346424956498 : 0.52553240991632899;
  return pair == 3 ? 0.79666647741362674 : 0.96028985649753623;
}

real legendre_weight(int pair) {
  if (pair < 3) return pair == 1 ? 0.36268378337836198 : 0.31370664587788729;
  return pair == 3 ? 0.22238103445337447 : 0.10122853629037626;
}

/** Whether the rule is exact for a log density with this slope and curvature at mid-bin. */
int suits_quadrature(real half_width, real slope, real curvature) {
  return half_width < 0.35 && abs(slope) * half_width < 1 && curvature * square(half_width) < 0.12;
}
