// SPDX-License-Identifier: GPL-3.0-or-later
// Keep a C++ program busy for argv[1] seconds.  It is also what cc1plus is given to compile.
#include <algorithm>
#include <ctime>
#include <map>
#include <regex>
#include <sstream>
#include <string>

int main(int, char **argv)
{
	const std::regex word("[1-5]+");
	std::map<std::string, int> counts;

	while (std::clock() < std::stod(argv[1]) * CLOCKS_PER_SEC) {
		std::ostringstream stream;

		for (int i = 0; i < 10000; i++)
			stream << i * 1.5 << ' ';
		const std::string text = stream.str();
		std::for_each(std::sregex_iterator(text.begin(), text.end(), word), {},
			      [&](const std::smatch &match) { counts[match.str()]++; });
	}
}
