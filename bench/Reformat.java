// SPDX-License-Identifier: GPL-3.0-or-later
// Has the JDK's XML library parse a document and write it out, again and again.
import java.io.StringReader;
import java.io.StringWriter;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;

public class Reformat {
    public static void main(String[] arguments) throws Exception {
        var transformer = TransformerFactory.newInstance().newTransformer();
        var text = new StringBuilder("<orders>");

        for (int nr = 0; nr < 1000; nr++)
            text.append("<order id='" + nr + "' state='open'><item>Nuts &amp; bolts, size " + nr % 17 + "</item></order>");
        text.append("</orders>");
        for (int round = 0;; round++) {
            transformer.transform(new StreamSource(new StringReader(text.toString())), new StreamResult(new StringWriter()));
            if (round == 300)
                System.out.println("warm");
        }
    }
}
