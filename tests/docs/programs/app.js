// Nearly all of its time is in digest.
function digest(rounds) {
  let sum = 0;
  for (let i = 1; i < rounds; i++) sum = (((sum + 123456789) % (i | 1)) % (sum | 3)) % (i | 5) + i;
  return sum;
}

console.log(digest(30_000_000));
