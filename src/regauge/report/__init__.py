"""What each report says, its figures, and its text and page. Only this part knows matplotlib."""
