fetch(process.argv[1], { headers: { authorization: "Bearer " + process.env.TOKEN } })
  .then((response) => response.text())
  .then(console.log);
