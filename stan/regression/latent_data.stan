int<lower=0> S;                     // pieces of the bracketed predictors' ranges
vector[S] span;                     // each one's width, on the scale on which h is linear
matrix[S, S] spans_before;          // those between the middle of the range and its start
matrix[S, 2] open_end;              // -inf or inf where it is the first or the last; otherwise 0

array[2] int<lower=0> effects;      // how many coefficients shift h, and how many stretch it
int<lower=0> Y;                     // the parameters: each piece's log slope, bend and tilt, then those
vector[Y] latent_mean;              // their normal prior
matrix[Y, Y] latent_root;
vector[Y] latent_origin;            // roughly their posterior, as the sampler's units
vector<lower=0>[Y] latent_scale;

int<lower=0> I;                     // integrals: one for each row, and each piece of its bracket
array[I] int<lower=1, upper=S> piece;
matrix[I, effects[1]] shifts;       // the other covariates, as each coefficient takes them
matrix[I, effects[2]] stretches;
vector[I] group_shift;              // how far the row's groups lie above the rest
vector[I] rough_shift;              // the whole shift, by a rough first regression
array[I] int<lower=1> nodes;
vector[sum(nodes)] place;           // of each node in its piece, from 0 to 1
vector[sum(nodes)] log_rule;        // its log weight in the rule of quadrature
