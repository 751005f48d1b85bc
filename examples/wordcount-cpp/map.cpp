// Writes "word TAB 1" for each word.
#include <iostream>
#include <string>

int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);  // or each read would flush the output
    for (std::string word; std::cin >> word;) std::cout << word << "\t1\n";
    return std::cout.flush() ? 0 : 1;
}
