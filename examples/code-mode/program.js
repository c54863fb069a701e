// What a model might write for: "remind everyone with an overdue invoice, and write off the smallest".
const invoices = await billing.overdue({ days: 30 });
await Promise.all(invoices.map(({ id }) => billing.remind({ id })));

const [smallest] = invoices.toSorted((a, b) => a.cents - b.cents);
try {
  await billing.writeOff({ id: smallest.id });
} catch (error) {
  console.log(`${smallest.id} needs a person: ${error.code}`);
}
return { reminded: invoices.length };
