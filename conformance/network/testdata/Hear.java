import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.Socket;

/** Lists the interfaces, connects to a server of its own, and prints what another says. */
class Hear {
  public static void main(String[] args) throws Exception {
    NetworkInterface.networkInterfaces().forEach(link -> System.out.print(link.getName() + " "));
    var own = new ServerSocket(3000);
    new Socket("localhost", 3000);
    if (own.accept().getLocalPort() != 3000) System.exit(1);
    new Socket(args[0], Integer.parseInt(args[1])).getInputStream().transferTo(System.out);
  }
}
