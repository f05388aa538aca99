// SPDX-License-Identifier: GPL-3.0-or-later
// usage: java Churn ROUNDS
// Loads Chain again and again, has it compiled, and lets it be collected.
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;

public class Churn {
    static long runCopy(URL[] path, long value, int calls) throws Exception {
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Class<?> chain = loader.loadClass("Chain");
            Method method = chain.getDeclaredMethod(calls % 3 == 0 ? "third" : "first", long.class);

            method.setAccessible(true);
            for (int i = 0; i < calls; i++)
                value = (long)method.invoke(null, value);
            return value;
        }
    }

    public static void main(String[] arguments) throws Exception {
        URL[] path = { Churn.class.getProtectionDomain().getCodeSource().getLocation() };
        long value = 0;

        for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
            value = runCopy(path, value, 1000 + round % 50);
            if (round % 4 == 3)
                System.gc();
            if (round == 12)
                System.out.println("value " + value);
        }
    }
}
