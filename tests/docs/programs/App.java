// Nearly all of its time is in digest, called from main.
public class App {
    static long digest(long rounds) {
        long sum = 0;
        for (long i = 1; i < rounds; i++) sum = (sum + 0x123456789abcdefL) % (i | 1) % (sum | 3) % (i | 5) + i;
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 3000; i++) sum += digest(10_000 + i);
        System.out.println(sum);
    }
}
