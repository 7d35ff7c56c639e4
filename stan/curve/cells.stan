/** The shares of H ways to record a value, then of piles. Some fade in their priors' low sixth. */
vector recorded_shares(vector log_odds, int H, vector mean, vector sd, vector may_be_absent) {
  vector[rows(sd)] x = log_odds + may_be_absent .* log_inv_logit(6 * ((log_odds - mean) ./ sd + 1));
  vector[H] ways = log_softmax(append_row(0, head(x, H - 1)));
  return softmax(append_row(ways, tail(x, rows(sd) - H + 1)));  // a pile is against all ways
}

/**
 * The smooth distribution function at some edges.
 *
 * @param edges g(edge), for values that are recorded as they are, then for each way of rounding
 * @param piles The distribution function of each pile at the same edges
 * @param weight The share of values in each of those ways, and then in each pile
 * @param anchor The score at which g is zero
 * @param log_slope log Q' at each knot
 */
vector smooth_below(array[] vector edges, matrix piles, vector weight, real anchor,
                    vector log_slope) {
  vector[17] height = curve_heights(log_slope);
  height -= curve_value(anchor, log_slope, height);
  vector[rows(piles)] cdf = linspaced_vector(rows(piles), 0, 1e-9);  // nothing is impossible
  if (cols(piles)) cdf += piles * tail(weight, cols(piles));
  for (h in 1:size(edges)) cdf += weight[h] * Phi(curve_scores(edges[h], log_slope, height));
  return cdf;
}

vector softly_under(vector ceiling, vector x) {
  return ceiling - log1p_exp(4 * (ceiling - x)) / 4;
}

vector differences(vector x) {
  return x[2:] - x[:rows(x) - 1];
}

/** The density of x, if alpha * exp(x / sqrt(alpha)) is gamma(alpha, 1): nearly standard normal. */
real log_gamma_lpdf(vector x, vector alpha) {
  return dot_product(alpha - 0.5, log(alpha)) - sum(lgamma(alpha))
         + dot_product(alpha, x ./ sqrt(alpha) - exp(x ./ sqrt(alpha)));
}

/**
 * Each piece's expected part of its cell. The smooth density is multiplied by a parabola in each
 * cell, so that cells have their lumps and the density has no step between them.
 *
 * @param cdf The smooth distribution function at the pieces' edges
 * @param share Of each cell
 * @param first_piece Of each cell, and one past the last
 * @param hazard_ratio Multiplies the hazard in the cell `bottom`, and in the last one
 */
vector parts_of_cells(vector cdf, vector share, array[] int first_piece, int bottom,
                      vector hazard_ratio) {
  vector[rows(share)] lump = share ./ differences(cdf[first_piece]);
  vector[rows(cdf) - 1] part;
  for (k in 1:rows(lump)) {
    real left = 1 - 2 * lump[k] / (lump[k] + lump[k - (k > 1)]);
    real right = 1 - 2 * lump[k] / (lump[k] + lump[k + (k < rows(lump))]);
    real start = cdf[first_piece[k]], width = cdf[first_piece[k + 1]] - start, reached = 0;
    for (j in first_piece[k]:first_piece[k + 1] - 1) {
      real u = (cdf[j + 1] - start) / width;
      part[j] = fmax(u + u * (1 - u) * (left * (1 - u) - right * u) - reached, 1e-15);
      reached += part[j];
    }
  }
  int low = first_piece[bottom], high = first_piece[bottom + 1] - 1, top = first_piece[rows(share)];
  part[low:high] = with_hazard(part[low:high], hazard_ratio[1]);
  part[top:] = reverse(with_hazard(reverse(part[top:]), hazard_ratio[2]));
  return part;
}

/** Rescale each cell's pieces, from first_piece to the next cell's, so that they sum to one. */
vector normalised(vector x, array[] int first_piece) {
  vector[rows(x)] part = x;
  for (k in 1:size(first_piece) - 1) {
    real total = sum(x[first_piece[k]:first_piece[k + 1] - 1]);
    for (j in first_piece[k]:first_piece[k + 1] - 1) part[j] /= total;
  }
  return part;
}

/**
 * Draw a heap in each of some cells, as hours of work have at 40. It lies beside one of the edges,
 * since publishers cut at round numbers. Its odds have two terms: what the cell holds beyond its
 * smooth share, and what a smooth curve can hide. Both are small in most draws.
 *
 * @param part Each piece's part of its cell
 * @param first_piece Of each cell, and one past the last
 * @param cells Those that get a heap
 * @param over_smooth Each cell's share, over its smooth one
 * @param crowded_odds The mean of the log of the second term, for each cell
 * @return The parts, with the heaps
 */
vector with_heaps_rng(vector part, array[] int first_piece, array[] int cells, vector over_smooth,
                      vector crowded_odds) {
  vector[rows(part)] heaped = part;
  for (k in cells) {
    int place = bernoulli_rng(0.5) ? first_piece[k] : first_piece[k + 1] - 1;
    heaped[place] += gamma_rng(0.25, 0.25) * fmax(over_smooth[k] - 1, 0)
                     + lognormal_rng(crowded_odds[k], 3);
  }
  return normalised(heaped, first_piece);
}
