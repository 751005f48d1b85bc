// Adds up each word's counts. Equal words arrive together.
#include <iostream>
#include <string>

int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);  // or each read would flush the output
    std::string current, word;
    long long total = 0, count;
    while (std::cin >> word >> count) {
        if (word != current) {
            if (!current.empty()) std::cout << current << '\t' << total << '\n';
            current = word;
            total = 0;
        }
        total += count;
    }
    if (!current.empty()) std::cout << current << '\t' << total << '\n';
    return std::cin.eof() && std::cout.flush() ? 0 : 1;
}
