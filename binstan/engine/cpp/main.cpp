// density.hpp is compiled with the program, whose object file must also link with CmdStan's main.
int serve();

int main() { return serve(); }
