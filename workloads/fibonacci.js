// Hardly two of its stacks are the same.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

fibonacci(Number(process.argv[2]));
