package pve

import "context"

type guardKey struct{}

// WithGuard returns a context under which no write leaves unless allow returns nil at that moment. Otherwise the call
// fails with allow's error, and has not run. The guards of outer contexts still hold.
//
// allow is asked before each attempt, and again once that has its connection, when nothing is left to wait for. (A
// Config.Transport must call httptrace's GotConn for that, as net/http's does.) An upload that has begun goes on.
// allow must be quick, and may be called from any goroutine.
func WithGuard(ctx context.Context, allow func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, func() error {
		if err := checkGuards(ctx); err != nil {
			return err
		}
		return allow()
	})
}

func checkGuards(ctx context.Context) error {
	if allow, ok := ctx.Value(guardKey{}).(func() error); ok {
		return allow()
	}
	return nil
}
