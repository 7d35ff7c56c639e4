/**
 * Effects less their average in each cell.
 *
 * @param effect What each figure would gain if a cell lay wholly in this piece
 * @param part Each piece's part of its cell
 * @param first_piece Of each cell, and one past the last
 */
matrix centred(matrix effect, vector part, array[] int first_piece) {
  matrix[rows(effect), rows(part)] rest = effect;
  for (k in 1:size(first_piece) - 1) {
    for (i in 1:rows(effect)) {
      real average = 0;
      for (j in first_piece[k]:first_piece[k + 1] - 1) average += effect[i, j] * part[j];
      for (j in first_piece[k]:first_piece[k + 1] - 1) rest[i, j] -= average;
    }
  }
  return rest;
}

/** The covariance of figures, where each piece's cell is filled by a sample of size n. */
matrix scatter(matrix effect, vector part, vector n, array[] int first_piece) {
  vector[rows(part)] weight = sqrt(part ./ (n + 1e-9));
  return tcrossprod(diag_post_multiply(centred(effect, part, first_piece), weight));
}

/**
 * Turn a draw of the parts into one given the figures, by Matheron's rule. It is repeated, since
 * a linear step falls short where a part would turn negative.
 *
 * @param figures The published figures, less a draw of their noise
 * @param noise Its covariance
 * @param drawn A draw of the parts
 * @param effect, expected, n, first_piece As in scatter
 */
vector given_figures(vector figures, matrix noise, vector drawn, matrix effect, vector expected,
                     vector n, array[] int first_piece) {
  vector[rows(drawn)] part = drawn, guide = expected;
  vector[rows(figures)] wanted = figures;
  for (repetition in 1:4) {
    matrix[rows(figures), rows(part)] rest = centred(effect, guide, first_piece);
    matrix[rows(figures), rows(part)] gain = diag_post_multiply(rest, guide ./ n);
    real leeway = repetition == 1 ? 1 : 0.02;  // the noise takes its share once
    vector[rows(figures)] pull = (gain * rest' + leeway * noise) \ (wanted - effect * part);
    wanted -= leeway * noise * pull;
    part = normalised(fmax(part + gain' * pull, 0.02 * part), first_piece);
    guide = 0.95 * part + 0.05 * expected;
  }
  return part;
}
