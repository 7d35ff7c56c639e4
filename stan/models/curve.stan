// The curve model: a table's shares stray around those of a smooth distribution.
//
//   g(value) = Q(z),  z ~ normal(0, 1)      g is a log, a logit or an asinh, as the limits require
//   log Q'   = mean curve + loading * level + basis * shape
//   shares   ~ dirichlet(concentration * the smooth shares)
//   counts   ~ multinomial(shares)
//
// The shares integrate out. Cells are the ranges between the table's edges, and pieces divide
// them finely. binstan reads `mass`, `tail_index`, `log_p` and `lprior`, and reports any
// variable that you add.
functions {
  #include curve/scores.stan
  #include curve/dirichlet.stan
  #include curve/cells.stan
  #include curve/figures.stan
  #include curve/ends.stan
}
data {
  int<lower=2> K;                         // cells
  vector<lower=0>[K] counts;
  vector<lower=0>[K] borrowed;            // counts that stand for what a pool says of this table
  int<lower=K> G;                         // pieces
  array[K + 1] int first_piece;           // of each cell, and one past the last
  array[G] int cell;                      // of each piece
  int<lower=1> bottom;                    // the curve's first cell, above any piles
  int<lower=1> H;                         // ways to record a value: as it is, or rounded
  array[H] vector[G + 1] edges;           // g of the pieces' edges, as each way moves them
  int<lower=0> A;                         // piles: on an exact value, or of losses
  matrix[G + 1, A] piles;                 // their distribution functions
  int<lower=1> T;                         // pieces of the last cell
  vector[T] top_edges;                    // their lower edges, as multiples of the cell's
  int<lower=0> C;
  array[C] int heapable;                  // the cells that may have a heap of their own
  vector[K] crowded_odds;                 // the usual log odds of such a heap

  int<lower=0, upper=1> free_shares;      // 1 where the shares do not integrate out
  int<lower=0> R;                         // rows that overlap; `counts` is then only a guide
  matrix[R, K] holds;                     // 1 where a row holds a cell
  vector[R] row_counts;

  int<lower=0> J;                         // published figures, each linear in the pieces' masses
  vector[J] figures;
  matrix[J, G] of_sample;                 // the effects on those from the table's own answers
  matrix[J, G] of_population;             // and on the others, for each unit of a cell's share
  matrix[J, J] errors;                    // their covariance from rounding, and any other source
  int<lower=0> B;                         // figures that are only bounds
  matrix[J, B] sides;

  int<lower=1> M;                         // the prior, learned from real populations
  vector[17] mean_curve, loading;
  matrix[17, M] basis;
  vector[17] steepest;                    // a ceiling on log Q'
  vector[2] hazard_sd;                    // of the log of each end cell's hazard, over the curve's
  vector[2] inner_odds, outer_odds;       // the log odds that its values crowd at that edge
  real pareto_chance;                     // that the top is a Pareto tail, as the last bins suggest
  real pareto_log_index, pareto_log_index_sd;
  real level_mean, level_sd, level_ceiling, lumps_mean, lumps_sd, least_lumps;
  vector[H + A - 1] odds_mean, odds_sd, may_be_absent;
  vector[K] least_firmness, firmness_rate;

  int<lower=0, upper=1> use_prior;        // 0 under --method mle: the shares are the observed ones
  int<lower=0, upper=1> at_peak;          // 1 gives expected masses in place of random ones
}
parameters {
  real anchor;                            // the z of the edge at which g is zero
  real<offset=level_mean> level;          // the log of the spread
  vector[M] shape;
  real roughness;                         // how far the shares stray
  vector[2] lightness;                    // of the bottom and the top cell, against the curve
  vector<offset=odds_mean>[H + A - 1] log_odds;  // of each rounding and each pile
  vector[free_shares * K] stray;
  vector<lower=0>[B] beyond;              // how far each true figure lies past its bound
}
transformed parameters {
  vector[17] log_slope = softly_under(steepest, mean_curve + loading * level + basis * shape);
  vector[H + A] recorded = recorded_shares(log_odds, H, odds_mean, odds_sd, may_be_absent);
  vector[2] hazard_ratio = hazard_ratios(lightness, hazard_sd, inner_odds, outer_odds);
  real concentration = inv(square(least_lumps) + exp(2 * (lumps_mean + lumps_sd * roughness)));
  vector[K] smooth = differences(
      smooth_below(edges[:, first_piece], piles[first_piece], recorded, anchor, log_slope));
  vector[K] expected = smooth;            // what the table should show: edit this for misreporting
  vector[K] alpha = concentration * expected + 0.5 * free_shares;
  real lprior = normal_lpdf(anchor | 0, 2) + normal_lpdf(shape | 0, 1)
                + student_t_lpdf(level | 5, level_mean, level_sd)
                + normal_lcdf(level_ceiling | level, 0.25)  // spreads far over the usual are rare
                + normal_lpdf(roughness | 0, 1) + normal_lpdf(lightness | 0, 1)
                + normal_lpdf(log_odds | odds_mean, odds_sd);
}
model {
  target += lprior;
  target += dirichlet_counts_lpdf(counts + borrowed | alpha);

  vector[K] lump = alpha + counts + borrowed;  // given these, the shares are dirichlet(lump)
  if (free_shares) target += log_gamma_lpdf(stray | lump);
  vector[K] share = shares(free_shares ? lump .* exp(stray ./ sqrt(lump)) : lump);
  if (R) target += dot_product(row_counts, log(holds * share)) - dot_product(counts, log(share));
  if (J) {
    vector[G] part = parts_of_cells(smooth_below(edges, piles, recorded, anchor, log_slope),
                                    share .* smooth ./ expected, first_piece, bottom, hazard_ratio);
    vector[K] firmness = least_firmness + concentration * firmness_rate .* smooth;
    matrix[J, G] effect = of_sample + diag_post_multiply(of_population, share[cell]);
    matrix[J, J] covariance = errors + scatter(of_sample, part, counts[cell], first_piece)
                              + scatter(effect, part, firmness[cell] + 1, first_piece);
    target += multi_normal_lpdf(B ? figures + sides * beyond : figures | effect * part, covariance);
  }
}
generated quantities {
  vector[K] log_p;                        // the log share of each cell, as the table records them
  vector[G] mass;                         // the population's share of each piece
  real tail_index = 0;                    // of an open top, where it is a Pareto tail
  {
    vector[K] lump = use_prior * alpha + counts + borrowed + 1e-300;
    vector[K] share = shares(free_shares ? lump .* exp(stray ./ sqrt(lump))
                                         : at_peak ? lump : lumps_rng(lump));
    log_p = log(share);

    vector[G] part = parts_of_cells(smooth_below(edges, piles, recorded, anchor, log_slope),
                                    share .* smooth ./ expected, first_piece, bottom, hazard_ratio);
    if (!at_peak)
      part = with_heaps_rng(part, first_piece, heapable, share ./ expected, crowded_odds);
    vector[K] firmness = least_firmness + concentration * firmness_rate .* smooth;
    // Inside each cell, the parts are Dirichlet too.
    mass = at_peak ? part : normalised(lumps_rng(firmness[cell] .* part), first_piece);
    if (!at_peak && bernoulli_rng(pareto_chance)) {
      tail_index = lognormal_rng(pareto_log_index, pareto_log_index_sd);
      part[G - T + 1:] = fmax(-differences(append_row(top_edges ^ -tail_index, 0)), 1e-15);
      mass[G - T + 1:] = tail(part, T);
    }
    if (J) {
      matrix[J, J] noise = errors + scatter(of_sample, part, counts[cell], first_piece);
      vector[J] published = B ? figures + sides * beyond : figures;
      mass = given_figures(at_peak ? published : multi_normal_rng(published, noise), noise, mass,
                           of_sample + diag_post_multiply(of_population, share[cell]), part,
                           firmness[cell] + 1, first_piece);
    }
    mass .*= shares(share .* smooth ./ expected)[cell];
  }
}
