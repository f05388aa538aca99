// SPDX-License-Identifier: GPL-3.0-or-later
// Work for two seconds in a thread of libstdc++'s; if $PLUGIN names a library, in a callback of its relay().
#include <chrono>
#include <cstdlib>
#include <dlfcn.h>
#include <thread>

namespace shop {
template <typename Number> struct Counter {
	__attribute__((noipa)) static void count()
	{
		const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);

		while (std::chrono::steady_clock::now() < end)
			for (volatile Number i = 0; i < 100000; i = i + 1)
				;
	}
};
}

int main()
{
	if (const char *plugin = std::getenv("PLUGIN"))
		reinterpret_cast<void (*)(void (*)())>(dlsym(dlopen(plugin, RTLD_NOW), "relay"))(shop::Counter<int>::count);
	else
		std::thread(shop::Counter<int>::count).join();
}
