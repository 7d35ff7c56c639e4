// A second executable for a Stan program. It gives the log density, its gradient and the program's
// variables at any unconstrained points, for one set of data after another, and passes doubles as
// they are. CmdStan's start and CSV text cost more than a table's fit.
//
// Request: the line "verb option points variables"; for each variable the line "name is_integer
//   rank sizes..." and its doubles by columns; then the line "size" and the points' doubles.
// Reply: the line "columns text" and a row of doubles for each point; or "!" and an error.
//
//   verb       option    text of the reply         row
//   data       seed      the coordinates' names
//   log_p      Jacobian  Stan's last rejection     the log density, constants included
//   gradient   Jacobian  the same                  the same, then its gradient
//   variables  seed      the variables' names      parameters, transformed ones, generated ones
#include <stan/io/array_var_context.hpp>

#include <future>
#include <iostream>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

namespace density {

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
  std::string verb;
  unsigned option = 0;
  Variables<double> reals;
  Variables<int> integers;
  Eigen::MatrixXd points;  // one a column
};

struct Reply {
  std::string text;
  Eigen::MatrixXd rows;  // one a column
};

std::vector<double> doubles_after_line(size_t count) {
  std::vector<double> values(count);
  std::cin.ignore().read(reinterpret_cast<char*>(values.data()), count * sizeof(double));
  return values;
}

Request read_request() {
  Request request;
  size_t points = 0, variables = 0, dimension = 0;
  std::cin >> request.verb >> request.option >> points >> variables;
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
  std::cin >> dimension;
  request.points = Eigen::Map<Eigen::MatrixXd>(doubles_after_line(points * dimension).data(),
                                               dimension, points);
  if (!std::cin) std::_Exit(0);  // the caller has finished, or died
  return request;
}

std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

// A point that the program rejects has no density, as in Stan's own samplers.
Reply log_density(const stan::model::model_base& model, const Request& request) {
  const bool with_gradient = request.verb == "gradient";
  const auto log_p = [&](auto x) {
    return request.option ? model.log_prob_jacobian(x, nullptr) : model.log_prob(x, nullptr);
  };
  Reply reply{"", Eigen::MatrixXd::Zero(1 + with_gradient * request.points.rows(),
                                        request.points.cols())};
  Eigen::VectorXd point, gradient;
  for (int i = 0; i < request.points.cols(); ++i) {
    point = request.points.col(i);
    try {
      if (with_gradient) {
        stan::math::gradient(log_p, point, reply.rows(0, i), gradient);
        reply.rows.col(i).tail(gradient.size()) = gradient;
      } else {
        reply.rows(0, i) = log_p(point);
      }
    } catch (const std::domain_error& error) {
      reply.rows(0, i) = stan::math::NEGATIVE_INFTY;
      reply.text = error.what();
    }
  }
  return reply;
}

Reply variables(const stan::model::model_base& model, const Request& request) {
  std::vector<std::string> names;
  model.constrained_param_names(names, true, true);
  Reply reply{joined(names), Eigen::MatrixXd(names.size(), request.points.cols())};
  auto rng = stan::services::util::create_rng(request.option, 1);
  Eigen::VectorXd point, written;
  for (int i = 0; i < request.points.cols(); ++i) {
    point = request.points.col(i);
    model.write_array(rng, point, written, true, true, nullptr);
    reply.rows.col(i) = written;
  }
  return reply;
}

Reply answer(const Request& request) {
  static std::unique_ptr<stan_model> model;
  if (request.verb == "data") {
    const auto& [verb, seed, reals, integers, points] = request;
    stan::io::array_var_context data(reals.names, reals.values, reals.sizes, integers.names,
                                     integers.values, integers.sizes);
    model = std::make_unique<stan_model>(data, seed);
    std::vector<std::string> names;
    model->unconstrained_param_names(names, false, false);
    return {joined(names), {}};
  }
  stan::math::check_size_match("binstan", "The program's parameters", model->num_params_r(),
                               "those supplied", request.points.rows());
  return request.verb == "variables" ? variables(*model, request) : log_density(*model, request);
}

std::string one_line(std::string text) {
  std::replace(text.begin(), text.end(), '\n', ' ');
  return text + '\n';
}

}  // namespace density

int serve() {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
#endif
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (auto request = density::read_request();;) {
    // Reading on while it works, it ends at once if the caller is killed.
    auto next = std::async(std::launch::async, density::read_request);
    try {
      auto [text, rows] = density::answer(request);
      std::cout << rows.rows() << ' ' << density::one_line(text);
      std::cout.write(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof(double));
    } catch (const std::exception& error) {
      std::cout << '!' << density::one_line(error.what());
    }
    std::cout.flush();
    request = next.get();
  }
}
