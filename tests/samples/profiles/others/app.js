function sweep(cells) {
  for (let round = 0; round < 150; round++)
    for (let i = 0; i < cells.length; i++) cells[i] = (cells[i] * 31 + i) % 1009;
}
function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
const first = () => sweep(new Float64Array(50000));
[1].forEach(() => first());
[1].forEach(() => fib(33));
setTimeout(() => {}, 100);
