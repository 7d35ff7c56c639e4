// Gives back its data.
data {
  int<lower=0> R, C, K;
  matrix[R, C] m;
  vector[K] v;
  real s;
}
generated quantities {
  matrix[R, C] m_out = m;
  array[2] matrix[R, C] stacked = {m, -m};
  vector[K] v_out = v;
  real s_out = s;
  if (s == 13) reject("unlucky number");
  if (s == 14) v_out = append_row(v, s);
  while (s == 15 && uniform_rng(0, 1) < 2) s_out += 1;
  real noise = std_normal_rng();
}
