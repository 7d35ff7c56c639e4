// Stan 2.39 builds its error messages at every assignment of a vector or matrix, which takes a
// fifth of a fit. This makes the same checks without them.
#include <stan/model/model_header.hpp>

namespace stan::model {

template <typename T, int Rows, int Columns, typename U, require_eigen_t<U>* = nullptr>
inline void assign(Eigen::Matrix<T, Rows, Columns>& x, U&& y, const char* name) {
  if (x.size() != 0) {
    math::check_size_match("assign columns", name, x.cols(), "right hand side columns", y.cols());
    math::check_size_match("assign rows", name, x.rows(), "right hand side rows", y.rows());
  }
  x = std::forward<U>(y);
}

}  // namespace stan::model
