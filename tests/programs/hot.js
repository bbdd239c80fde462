// Reaches spin() through a native sort, so that its stack goes in and out of compiled code.
function spin(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) sum = (sum ^ i) + 1;
    return sum;
}

function middle() {
    for (const end = process.cpuUsage().user + 4e5; process.cpuUsage().user < end; ) spin(1000000);
    return 0;
}

function main() {
    [2, 1].sort(middle);
}

console.log(process.pid);
main();
