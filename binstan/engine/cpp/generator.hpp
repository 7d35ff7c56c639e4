// A second executable for a Stan program. It runs the generated quantities for one set of data after
// another, and passes doubles as they are. CmdStan's start and CSV text cost more than a table's fit.
//
// Request: the line "seed draws parameters variables"; for each variable the line "name is_integer
//   rank sizes..." and its doubles by columns; then the doubles of each draw's parameters.
// Reply: a line of column names and each draw's doubles; or "!" and an error on one line.
#include <stan/io/array_var_context.hpp>

#include <future>
#include <iostream>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

namespace generator {

template <typename T>
struct Variables {
  std::vector<std::string> names;
  std::vector<T> values;
  std::vector<std::vector<size_t>> sizes;

  void add(const std::string& name, const std::vector<size_t>& size, const std::vector<double>& x) {
    names.push_back(name);
    sizes.push_back(size);
    values.insert(values.end(), x.begin(), x.end());
  }
};

struct Request {
  unsigned seed = 0;
  size_t draws = 0, parameters = 0;
  Variables<double> reals;
  Variables<int> integers;
  std::vector<double> points;
};

std::vector<double> doubles_after_line(size_t count) {
  std::vector<double> values(count);
  std::cin.ignore().read(reinterpret_cast<char*>(values.data()), count * sizeof(double));
  return values;
}

Request read_request() {
  Request request;
  size_t variables = 0;
  std::cin >> request.seed >> request.draws >> request.parameters >> variables;
  while (variables--) {
    std::string name;
    size_t is_integer = 0, rank = 0, count = 1;
    std::cin >> name >> is_integer >> rank;
    std::vector<size_t> sizes(rank);
    for (size_t& size : sizes) {
      std::cin >> size;
      count *= size;
    }
    if (is_integer) request.integers.add(name, sizes, doubles_after_line(count));
    else request.reals.add(name, sizes, doubles_after_line(count));
  }
  request.points = doubles_after_line(request.draws * request.parameters);
  if (!std::cin) std::_Exit(0);  // the caller has finished, or died
  return request;
}

void reply(const Request& request) {
  const auto& [seed, draws, parameters, reals, integers, points] = request;
  stan::io::array_var_context data(reals.names, reals.values, reals.sizes, integers.names,
                                   integers.values, integers.sizes);
  const stan_model model(data, seed);
  stan::math::check_size_match("binstan", "The program's parameters", model.num_params_r(),
                               "those supplied", parameters);
  std::vector<std::string> names;
  model.constrained_param_names(names, false, true);
  Eigen::MatrixXd quantities(names.size() - parameters, draws);
  auto rng = stan::services::util::create_rng(seed, 1);
  Eigen::VectorXd point, written;
  for (size_t draw = 0; draw < draws; ++draw) {
    point = Eigen::Map<const Eigen::VectorXd>(points.data() + draw * parameters, parameters);
    model.write_array(rng, point, written, false, true, nullptr);
    quantities.col(draw) = written.tail(quantities.rows());
  }
  for (size_t i = parameters; i < names.size(); ++i) {
    std::cout << (i > parameters ? "," : "") << names[i];
  }
  std::cout << '\n';
  std::cout.write(reinterpret_cast<char*>(quantities.data()), quantities.size() * sizeof(double));
}

}  // namespace generator

int serve() {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
#endif
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (auto request = generator::read_request();;) {
    // Reading on while it works, it ends at once if the caller is killed.
    auto next = std::async(std::launch::async, generator::read_request);
    try {
      generator::reply(request);
    } catch (const std::exception& error) {
      std::string message = error.what();
      std::replace(message.begin(), message.end(), '\n', ' ');
      std::cout << '!' << message << '\n';
    }
    std::cout.flush();
    request = next.get();
  }
}
