// SPDX-License-Identifier: GPL-3.0-or-later
// usage: java Compile SOURCE
// Runs javac again and again, which keeps the JVM's own compilers busy.
public class Compile {
    public static void main(String[] arguments) {
        while (com.sun.tools.javac.Main.compile(new String[] { "-d", "classes", arguments[0] }) == 0)
            System.out.println("compiled");
    }
}
