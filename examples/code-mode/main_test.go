package main

import (
	"context"
	"fmt"
)

func Example() {
	if err := run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// declare const billing: {
	//   /** Lists unpaid invoices. @effect read */
	//   overdue(args: {
	//     /** how late, at least */
	//     days: number;
	//   }): Promise<null | Array<{ id: string; cents: number }>>;
	//   /** Sends a reminder. @effect write */
	//   remind(args: { id: string }): Promise<boolean>;
	//   /** Gives up on an invoice. @effect destructive */
	//   writeOff(args: { id: string }): Promise<boolean>;
	// };
	// declare function sleep(ms: number): Promise<void>;
	// 1 billing.overdue true
	// 2 billing.remind true
	// 3 billing.remind true
	// 4 billing.writeOff false
	// A-2 needs a person: effect_denied
	// {"reminded":2}
}
